from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from classifier.services.installation.health import check_health


@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    try:
        return JsonResponse(check_health())
    except (InterfaceError, OperationalError):
        return JsonResponse({"status": "down", "database": "unreachable"}, status=503)
