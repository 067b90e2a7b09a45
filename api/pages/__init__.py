"""The web app, "What my tutors remember": pages under /app, rendered on the server."""
