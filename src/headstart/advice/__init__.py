"""What is known: preferences, rules, values and cases."""
