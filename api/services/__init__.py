"""What a signed-in person may do. Routes, pages and the command share these rules, and none of them knows of HTTP."""
