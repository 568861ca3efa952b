# bc635d
