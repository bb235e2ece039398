"""The paper's models, which see whole pictures through a backbone and know nothing of vehicles."""
