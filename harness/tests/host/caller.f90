! Calls numerics.mar as it was called on the VAX.
program caller
    implicit none
    interface
        integer function utl$width(text, margin)
            character(*) text
            integer, optional :: margin
        end function
    end interface
    integer calls, limit, i, n
    real gain, history(3), more(1000), x(4)
    common /state/ calls, gain, history, more
    common limit
    double precision dot
    double precision, allocatable :: a(:)
    character(4) initials
    character(8) line
    logical is_even
    complex conjugate
    external conjugate, dot, initials, is_even

    call expect(1, calls == 100 .and. gain == 1.5)
    more = 7
    limit = 10
    x = [1, 2, 3, 4]
    call scale(x(2), 2)
    call expect(2, all(x == [1.0, 3.0, 4.5, 4.0]) .and. calls == 101 .and. all(more == 7))
    n = 1000000
    call scale(x, n)
    call expect(3, x(1) == 1 .and. n == 1000000)

    ! The first element is GAIN itself, so the second is scaled by the new gain.
    history = [2, 0, 0]
    call scale(gain, 2)
    call expect(4, gain == 2.25 .and. history(1) == 4.5)
    do i = 1, 30
        call record(3, 0.5)
    end do
    call expect(5, all(history == [4.5, 0.0, 0.25]) .and. gain * gain > 5)

    a = [(dble(i), i = 1, 3000)]
    call expect(6, dot(a, a(2:), 2999) == sum(a(:2999) * a(2:)))
    deallocate(a)

    call pad('abc', %val(ichar('.')), line)
    call expect(7, line == 'abc.....')
    call pad(line(1:4), %val(ichar('-')), line(3:))
    call expect(8, line == 'ababc.--')
    call expect(9, initials('Ada', 'Lovelace') == 'AL')
    call expect(10, is_even(4) .and. .not. is_even(7))
    call expect(11, utl$width(line) == 8 .and. utl$width('ab', 3) == 5)
    call expect(12, conjugate((1.5, 2.0)) == (1.5, -2.0))
    print '(a)', 'passed'
contains
    subroutine expect(number, holds)
        integer number
        logical holds
        if (.not. holds) stop number
    end subroutine
end program
