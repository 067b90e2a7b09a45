"""What puts people in charge: grants, settings, erasure, oversight, notices and graduation."""
