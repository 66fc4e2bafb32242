"""Running a battle: servers, entrants and the referee."""
