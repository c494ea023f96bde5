package textfile

// SetBlockSize changes how much text is tallied at once, until restore is called.
func SetBlockSize(size int) (restore func()) {
	was := blockSize
	blockSize = size
	return func() { blockSize = was }
}
