package text

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func encodeFuncs() []*function.Func {
	text, bytea := types.Text, types.Bytea
	funcs := []*function.Func{
		{Name: "encode", Args: params(bytea, text), Result: text, Row: encode, Doc: "Writes bytes as base64, hex or escape text."},
		{Name: "decode", Args: params(text, text), Result: bytea, Row: decode, Doc: "Reads bytes from base64, hex or escape text."},
		{Name: "md5", Args: params(text), Result: text, Row: md5Text, Infallible: true,
			Doc: "Returns the MD5 hash, in hexadecimal."},
		{Name: "md5", Args: params(bytea), Result: text, Row: md5Text, Infallible: true},
	}
	for _, newHash := range []func() hash.Hash{sha256.New224, sha256.New, sha512.New384, sha512.New} {
		bits := 8 * newHash().Size()
		funcs = append(funcs, &function.Func{Name: fmt.Sprint("sha", bits), Args: params(bytea), Result: bytea,
			Compile: digest(newHash), Infallible: true, Doc: fmt.Sprintf("Returns the SHA-%d hash.", bits)})
	}
	return funcs
}

func md5Text(c *function.Call, args []types.Value) (types.Value, error) {
	sum := md5.Sum(bytesOf(args[0].S))
	return c.Built(hex.AppendEncode(c.Buffer(), sum[:]))
}

func digest(newHash func() hash.Hash) func(*function.Call) (function.Kernel, error) {
	return func(c *function.Call) (function.Kernel, error) {
		h := newHash()
		return function.RowKernel(c, func(c *function.Call, args []types.Value) (types.Value, error) {
			h.Reset()
			h.Write(bytesOf(args[0].S))
			return c.Built(h.Sum(c.Buffer()))
		}), nil
	}
}

func encode(call *function.Call, args []types.Value) (types.Value, error) {
	data := bytesOf(args[0].S)
	b := call.Buffer()
	switch strings.ToLower(args[1].S) {
	case "hex":
		if err := types.CheckSize(2 * len(data)); err != nil {
			return types.Null, err
		}
		b = hex.AppendEncode(b, data)
	case "base64":
		const bytesPerLine = 57
		for ; len(data) >= bytesPerLine; data = data[bytesPerLine:] {
			b = append(base64.StdEncoding.AppendEncode(b, data[:bytesPerLine]), '\n')
		}
		b = base64.StdEncoding.AppendEncode(b, data)
	case "escape":
		for _, c := range data {
			switch {
			case c == 0 || c >= 0x80:
				b = append(b, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			case c == '\\':
				b = append(b, c, c)
			default:
				b = append(b, c)
			}
		}
	default:
		return types.Null, badParameter("unrecognized encoding: \"%s\"", args[1].S)
	}
	return call.Built(b)
}

func decode(_ *function.Call, args []types.Value) (types.Value, error) {
	switch strings.ToLower(args[1].S) {
	case "hex":
		return types.DecodeHex(args[0].S)
	case "escape":
		return types.DecodeEscapes(args[0].S)
	case "base64":
		// The decoder itself skips only line breaks.
		b, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(strings.ReplaceAll(args[0].S, " ", ""), "\t", ""))
		if err != nil {
			return types.Null, badParameter("invalid base64 sequence").WithDetail("%v", err)
		}
		return types.BytesValue(b), nil
	}
	return types.Null, badParameter("unrecognized encoding: \"%s\"", args[1].S)
}
