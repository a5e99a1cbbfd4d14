"""What happened: events, stored turns and calls, costs, rollups and evidence."""
