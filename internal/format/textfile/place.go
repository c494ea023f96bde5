package textfile

import (
	"encoding/binary"
	"fmt"

	"github.com/dfd-sql/dfd/pgerror"
)

// place is the layout of a part.
type place struct {
	location
	rows int64
	// gaps are the bad rows within the part's text.
	gaps []gap
}

// location says where a part's text is, and how it is written.
type location struct {
	Packing packing
	Dialect Dialect
	// The text has Size bytes, which take up Extent of the stream from Offset on.
	Offset, Extent, Size int64
	Line                 int64
}

func (p *place) encode() []byte {
	// Neither can fail, since both have a fixed size.
	layout, _ := binary.Append(nil, binary.LittleEndian, &p.location)
	layout, _ = binary.Append(layout, binary.LittleEndian, p.gaps)
	return layout
}

func (p *place) decode(layout []byte) error {
	n, err := binary.Decode(layout, binary.LittleEndian, &p.location)
	if err == nil {
		p.gaps = make([]gap, len(layout[n:])/binary.Size(gap{}))
		_, err = binary.Decode(layout[n:], binary.LittleEndian, p.gaps)
	}
	if err != nil {
		return fmt.Errorf("reading the layout of a part: %w", err)
	}
	return nil
}

var errChanged = pgerror.New(pgerror.IOError, "the file changed while it was being read")
