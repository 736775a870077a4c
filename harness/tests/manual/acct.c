unsigned bal;

unsigned post(unsigned cents) { return bal += cents; }
