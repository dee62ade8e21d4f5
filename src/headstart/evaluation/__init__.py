"""What a policy is worth: exactly on a table, and by rollouts elsewhere."""
