"""Only a released name lives here. The server's plumbing is in `api/http/`."""
