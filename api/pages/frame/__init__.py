"""What every page shares: sessions, routing, rendering and wording."""
