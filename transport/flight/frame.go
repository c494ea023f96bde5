package flight

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// frame is a FlightData message that holds one message of an Arrow stream. It is
// the same on the wire. But the generated type would copy its body twice at each
// end, into new memory; this one is copied once, into a recycled buffer.
type frame struct {
	header []byte
	body   *[]byte // from buffers, or nil
}

// The numbers of FlightData's fields.
const (
	headerField = 2
	bodyField   = 1000
)

var errMalformedFrame = errors.New("a peer sent malformed FlightData")

// codec is protobuf, with a short cut for frames.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

// Marshal takes over the body of a frame.
func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	f, ok := v.(*frame)
	if !ok {
		return c.CodecV2.Marshal(v)
	}
	start := protowire.AppendBytes(protowire.AppendTag(nil, headerField, protowire.BytesType), f.header)
	start = protowire.AppendVarint(protowire.AppendTag(start, bodyField, protowire.BytesType), uint64(len(*f.body)))
	return mem.BufferSlice{mem.SliceBuffer(start), mem.NewBuffer(f.body, buffers)}, nil
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	f, ok := v.(*frame)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	in := data.Reader()
	defer in.Close()
	for in.Remaining() > 0 {
		tag, err1 := binary.ReadUvarint(in)
		length, err2 := binary.ReadUvarint(in)
		number, kind := protowire.DecodeTag(tag)
		if err1 != nil || err2 != nil || kind != protowire.BytesType || length > uint64(in.Remaining()) {
			return errMalformedFrame
		}
		var value []byte
		if number == bodyField {
			f.body = buffers.Get(int(length))
			value = *f.body
		} else if value = make([]byte, length); number == headerField {
			f.header = value
		}
		if _, err := io.ReadFull(in, value); err != nil {
			return err
		}
	}
	return nil
}

// frameWriter is the [ipc.PayloadWriter] of a DoGet stream.
type frameWriter struct{ stream grpc.ServerStream }

func (frameWriter) Start() error { return nil }
func (frameWriter) Close() error { return nil }

func (w frameWriter) WritePayload(payload ipc.Payload) error {
	header := payload.Meta()
	defer header.Release()
	// Neither of these writers can fail.
	var size byteCounter
	_ = payload.SerializeBody(&size)
	body := buffers.Get(int(size))
	_ = payload.SerializeBody(bytes.NewBuffer((*body)[:0]))
	return w.stream.SendMsg(&frame{header.Bytes(), body})
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// frameReader is the [ipc.MessageReader] of a DoGet stream. It has one owner.
type frameReader struct {
	stream grpc.ClientStream
	last   *ipc.Message
	// ending is what ended the stream, before the decoder could reword it.
	ending error
}

func (r *frameReader) Message() (*ipc.Message, error) {
	r.Release()
	var f frame
	if r.ending = r.stream.RecvMsg(&f); r.ending != nil {
		return nil, r.ending
	}
	body := memory.NewBufferBytes(nil)
	if f.body != nil {
		body = memory.NewBufferWithAllocator(*f.body, recycler{memory.DefaultAllocator, f.body})
		defer body.Release()
	}
	r.last = ipc.NewMessage(memory.NewBufferBytes(f.header), body)
	return r.last, nil
}

func (*frameReader) Retain() {}

func (r *frameReader) Release() {
	if r.last != nil {
		r.last.Release()
		r.last = nil
	}
}

// recycler returns a buffer to the pool when the last record that lies in it is released.
type recycler struct {
	memory.Allocator
	buffer *[]byte
}

func (r recycler) Free([]byte) { buffers.Put(r.buffer) }
