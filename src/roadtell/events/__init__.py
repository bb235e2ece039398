"""Result types and the policy that turns scores into events."""
