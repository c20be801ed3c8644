import gzip
import re

from django.conf import settings


def body(response):
    return b"".join(response.streaming_content)


def test_a_pages_files_are_compressed_and_cached_for_good(client, movies):
    addresses = set(re.findall(r'"(/static/[^"]+)"', client.get("/").text))
    assert any("plotly" in address for address in addresses)
    for address in addresses:
        plain, packed = client.get(address), client.get(address, headers={"Accept-Encoding": "gzip, br"})
        content = body(packed)
        assert gzip.decompress(content) == body(plain)
        assert (packed["Content-Encoding"], int(packed["Content-Length"])) == ("gzip", len(content))
        assert "Content-Encoding" not in plain
        assert "immutable" in packed["Cache-Control"] and packed["Vary"] == "Accept-Encoding"


def test_an_address_of_another_version_is_not_cached_for_good(client):
    for address in ("/static/site.css", "/static/site.css?v=0"):
        response = client.get(address)
        assert body(response) == (settings.ASSETS_DIR / "static" / "site.css").read_bytes()
        assert response["Cache-Control"] == "max-age=60, public"
