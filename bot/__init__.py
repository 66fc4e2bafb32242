"""Everything that sees only ticks: perception, seats, the client, online learning and the weight store."""
