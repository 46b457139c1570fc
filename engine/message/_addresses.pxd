cpdef list mailboxes(bytes value, bint in_names=*)
