package flight

import (
	"math/bits"
	"sync"
)

// buffers serves gRPC in place of its own pool, which clears a whole megabyte
// for any message over 32 kB.
var buffers = new(bufferPool)

// bufferPool recycles buffers by powers of two. Their contents are arbitrary.
type bufferPool [bits.UintSize]sync.Pool

// Get implements mem.BufferPool.
func (p *bufferPool) Get(length int) *[]byte {
	// The smallest size keeps Arrow's values aligned.
	const least = 64
	class := bits.Len(uint(max(length, least) - 1))
	buffer, ok := p[class].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, 1<<class))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

// Put implements mem.BufferPool.
func (p *bufferPool) Put(buffer *[]byte) { p[bits.Len(uint(cap(*buffer)))-1].Put(buffer) }
