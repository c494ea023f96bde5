package textfile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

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
	// The text is Size bytes of the stream from Offset on.
	Offset, Size int64
	Line         int64
	Seal         seal
}

// seal is a checksum of the last bytes of a part. It tells a file that has grown
// since its survey from one that was written anew and is longer.
type seal struct{ Size, Sum uint32 }

func sealOf(text []byte) seal {
	const longest = 1024
	text = text[max(0, len(text)-longest):]
	return seal{uint32(len(text)), crc32.ChecksumIEEE(text)}
}

func (s seal) matches(text []byte) bool { return s == sealOf(text[max(0, len(text)-int(s.Size)):]) }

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

// columnLayout says how to read a column of a file.
type columnLayout struct {
	Spelling spelling
	// OpenCentury says that the column leaves the century of its short years open.
	OpenCentury bool
	// Checked says that the table's type was guessed earlier, and that some values
	// may not fit it or have another currency.
	Checked  bool
	Currency rune
}

var columnLayoutSize = binary.Size(columnLayout{})

// encode adds the column's name in the file, since the table may give it another.
func (l *columnLayout) encode(name string) []byte {
	layout, _ := binary.Append(nil, binary.LittleEndian, l) // it has a fixed size
	return append(layout, name...)
}

var errChanged = pgerror.New(pgerror.IOError, "the file changed while it was being read")
