cpdef object parse_date(bytes field)
