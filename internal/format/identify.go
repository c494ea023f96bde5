package format

import (
	"archive/zip"
	"bytes"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
)

// Identify returns the usual extension of the kind of file that the bytes show,
// whatever its name, or "". It explains a file that could not be read.
// An encrypted workbook, which has no extension of its own, gives "encrypted".
func Identify(file objstore.Reader) string {
	const enough = 64 << 10
	head, tail := make([]byte, min(enough, file.Size())), make([]byte, min(enough, file.Size()))
	if ReadFull(file, head, 0) != nil || ReadFull(file, tail, file.Size()-int64(len(tail))) != nil {
		return ""
	}
	startsWith := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case startsWith("PAR1") && bytes.HasSuffix(tail, []byte("PAR1")):
		return "parquet"
	case startsWith("ARROW1\x00\x00"), startsWith("\xff\xff\xff\xff"):
		return "arrow"
	case startsWith("FEA1") && bytes.HasSuffix(tail, []byte("FEA1")):
		return "feather"
	case startsWith("Obj\x01"):
		return "avro"
	case startsWith("ORC") && bytes.HasSuffix(tail[:len(tail)-1], []byte("ORC")):
		return "orc"
	case startsWith("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
		// The names of a compound file's streams are in UTF-16, near one of its ends.
		encrypted := []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))
		if bytes.Contains(head, encrypted) || bytes.Contains(tail, encrypted) {
			return "encrypted"
		}
		return "xls"
	case startsWith("PK\x03\x04"):
		return identifyArchive(file, head)
	}
	return ""
}

func identifyArchive(file objstore.Reader, head []byte) string {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return ""
	}
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, name) })
	}
	switch {
	case has("xl/workbook.xml"):
		return "xlsx"
	case has("xl/workbook.bin"):
		return "xlsb"
	case has("content.xml") && bytes.Contains(head, []byte("opendocument.spreadsheet")):
		return "ods"
	}
	return ""
}
