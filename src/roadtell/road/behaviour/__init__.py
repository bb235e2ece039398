"""From metric state to a score for each vehicle and label."""
