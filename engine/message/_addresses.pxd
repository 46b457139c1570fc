cpdef list mailboxes(bytes value)
cpdef bytes host_of(bytes link)
cpdef bytes site_of(bytes host)
