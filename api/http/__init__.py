"""What every route shares: who is asking, errors, paging and hardening."""
