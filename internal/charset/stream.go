package charset

import "io"

// NewReader returns what r holds, as UTF-8.
func (c *Charset) NewReader(r io.Reader) io.Reader {
	if !c.Converts() {
		return r
	}
	return &reader{charset: c, from: r}
}

type reader struct {
	charset *Charset
	from    io.Reader
	// rest is the end of decoded, which is yet to be read. Then comes err.
	decoded, rest []byte
	err           error
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 && r.err == nil {
		n, readErr := r.from.Read(p)
		r.decoded, r.err = r.charset.AppendDecoded(r.decoded[:0], p[:n])
		r.rest = r.decoded
		if r.err == nil {
			r.err = readErr
		}
	}
	if len(r.rest) == 0 {
		return 0, r.err
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// NewWriter returns what passes each write of whole characters on to w, in the encoding.
func (c *Charset) NewWriter(w io.Writer) io.Writer {
	if !c.Converts() {
		return w
	}
	return &writer{charset: c, to: w}
}

type writer struct {
	charset *Charset
	to      io.Writer
	encoded []byte
}

func (w *writer) Write(p []byte) (_ int, err error) {
	if w.encoded, err = w.charset.AppendEncoded(w.encoded[:0], p); err != nil {
		return 0, err
	}
	if _, err := w.to.Write(w.encoded); err != nil {
		return 0, err
	}
	return len(p), nil
}
