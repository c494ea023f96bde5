package textfile

import "bytes"

// footerStart returns the offset in the text of the lines that the option
// "footer" leaves out.
func (s *survey) footerStart() (int64, error) {
	source, size := stream{options: &s.Options}, int64(0)
	defer source.close()
	if s.packing.plain() {
		size = max(0, s.file.Size()-headSize)
	}
	err := source.seek(s.file, s.packing, size)
	tail := make([]byte, 0, 2*headSize)
	for n := headSize; n == headSize && err == nil; {
		tail = tail[:copy(tail, tail[max(0, len(tail)-headSize):])]
		n, err = source.read(tail[len(tail):][:headSize])
		tail, size = tail[:len(tail)+n], size+int64(n)
	}
	if err != nil {
		return 0, err
	}
	end := len(tail)
	for lines := s.Options.footer; lines > 0 && end > 0; lines-- {
		end = lastLine(tail[:end], " \t")
	}
	if end == 0 && size > int64(len(tail)) {
		return 0, Malformed(0, "the option \"footer\" reaches above the last megabyte").Err
	}
	return size - int64(len(tail)-end), nil
}

// lastLine returns the start of the last line that holds more than filler.
func lastLine(text []byte, filler string) int {
	return bytes.LastIndexAny(bytes.TrimRight(text, filler+"\r\n"), "\r\n") + 1
}
