/* Take seats under the flight's lock. */

typedef unsigned int status_t;

status_t flight_lock(unsigned flight);
status_t flight_unlock(unsigned flight);
status_t seats_read(unsigned flight, unsigned *free_seats);
status_t seats_write(unsigned flight, unsigned free_seats);

status_t book_seats(unsigned flight, unsigned wanted)
{
    unsigned free_seats = 0;
    status_t status = flight_lock(flight);

    if (!(status & 1))
        return status;
    status = seats_read(flight, &free_seats);
    if (!(status & 1))
        goto unlock;
    if (wanted > free_seats) {
        return 2;
    }
    status = seats_write(flight, free_seats - wanted);
unlock:
    flight_unlock(flight);
    return status;
}
