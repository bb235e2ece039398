"""Everything that is made of the events for people and other tools: clips, the page and the exports."""
