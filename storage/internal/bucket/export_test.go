package bucket

// Short pages let a few files test the paging.
func init() { pageSize = 7 }
