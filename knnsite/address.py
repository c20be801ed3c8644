"""The address at which people reach the site, when that is not the one it listens on."""

from urllib.parse import SplitResult, urlsplit


def site_address(url: str) -> SplitResult:
    address = urlsplit(url.strip().rstrip("/"))
    sound = address.scheme in ("http", "https") and address.hostname and not any(address[2:])
    if url and not sound:
        raise ValueError(f"KNNSITE_URL must look like https://knn.example.org, with no path; it is {url!r}.")
    return address
