package jsonb

import (
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// Parse reads a value from JSON text.
func Parse(text string) (Value, error) {
	if err := rawjson.Check(text); err != nil {
		return "", err
	}
	return From(rawjson.Value(text))
}

// From encodes JSON that is known to be valid.
func From(text rawjson.Value) (Value, error) {
	b := Builder{data: make([]byte, 0, min(2*len(text), 1<<20))}
	return b.From(text)
}

// From is the function [From] in the memory of b, which it resets.
func (b *Builder) From(text rawjson.Value) (Value, error) {
	b.Reset()
	for token, rest := text.Token(); token != "" && b.err == nil; token, rest = rest.Token() {
		if token == "}" || token == "]" {
			b.Close()
			continue
		}
		var body string
		var err error
		kind := token.Kind()
		switch kind {
		case rawjson.Array, rawjson.Object:
			b.Open(kind)
			continue
		case rawjson.String, rawjson.Bool:
			body, err = token.Text()
		case rawjson.Number:
			if token == "-0" {
				kind |= signMark
			}
			body, err = plainNumber(string(token))
		}
		if err != nil {
			return "", err
		}
		b.add(kind, body, 0)
	}
	return b.Finish()
}

// plainNumber rewrites a JSON number as numeric would print it.
func plainNumber(text string) (string, error) {
	const maxWholeDigits, maxScale = 131072, 16383
	e := max(strings.IndexByte(text, 'e'), strings.IndexByte(text, 'E'))
	if e < 0 && len(text) < maxScale && !strings.HasPrefix(text, "-0") {
		return text, nil
	}
	var exponent int64
	var err error
	if e >= 0 {
		exponent, err = strconv.ParseInt(text[e+1:], 10, 31)
		text = text[:e]
	}
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	digits, scale := strings.TrimLeft(whole+fraction, "0"), len(fraction)-int(exponent)
	if digits == "" {
		negative, scale = false, max(scale, 0)
	}
	if err != nil || scale > maxScale || len(digits)-scale > maxWholeDigits {
		return "", pgerror.New(pgerror.NumericValueOutOfRange, "value overflows numeric format")
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits + strings.Repeat("0", max(-scale, 0))
	if scale > 0 {
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		return "-" + digits, nil
	}
	return digits, nil
}

// JSON returns v as JSON text.
func (v Value) JSON() string { return string(v.AppendText(nil)) }

// Text returns the characters of a string, and any other value as JSON. It
// never fails; the error makes it interchangeable with [rawjson.Value.Text].
func (v Value) Text() (string, error) {
	if v.IsScalar() && v != Null {
		return v.Scalar(), nil
	}
	return v.JSON(), nil
}

// AppendText appends v as JSON text on one line.
func (v Value) AppendText(dst []byte) []byte { return v.appendText(dst, "", false) }

// AppendSigned is AppendText, but writes [NegativeZero] as -0, from which [Parse] makes it again.
func (v Value) AppendSigned(dst []byte) []byte { return v.appendText(dst, "", true) }

// AppendIndented appends v as JSON text with a line for each child. Margins can
// make that huge, so it stops once dst is larger than any value may be.
func (v Value) AppendIndented(dst []byte) []byte { return v.appendText(dst, "\n", false) }

// appendText starts lines with margin, unless that is empty.
func (v Value) appendText(dst []byte, margin string, signed bool) []byte {
	brackets, step := "[]", 1
	switch v.Kind() {
	case rawjson.Null:
		return append(dst, "null"...)
	case rawjson.String:
		return rawjson.AppendString(dst, v.Scalar())
	case rawjson.Number, rawjson.Bool:
		if signed && v == NegativeZero {
			dst = append(dst, '-')
		}
		return append(dst, v.Scalar()...)
	case rawjson.Object:
		brackets, step = "{}", 2
	}
	inner, separator := "", ", "
	if margin != "" {
		inner, separator = margin+"    ", ","
	}
	dst = append(dst, brackets[0])
	for i := 0; i < v.children() && (margin == "" || len(dst) <= maxSize); i += step {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = v.child(i).appendText(append(dst, inner...), inner, signed)
		if step == 2 {
			dst = v.child(i+1).appendText(append(dst, ": "...), inner, signed)
		}
	}
	return append(append(dst, margin...), brackets[1])
}
