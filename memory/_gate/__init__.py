"""The only road to storage. It checks the grant on every read and write."""
