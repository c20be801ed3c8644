"""What pages, the admin and the API share of HTTP: middleware and downloads."""
