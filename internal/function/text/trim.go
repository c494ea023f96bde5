package text

import (
	"bytes"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// ends names one end of a string, or both.
type ends uint8

const (
	atStart ends = 1 << iota
	atEnd
)

func trimFuncs() []*function.Func {
	var funcs []*function.Func
	for _, f := range []struct {
		name, place string
		ends        ends
	}{{"ltrim", "the start", atStart}, {"rtrim", "the end", atEnd}, {"btrim", "both ends", atStart | atEnd}} {
		funcs = append(funcs,
			&function.Func{Name: f.name, Args: params(types.Text, types.Text), Defaults: []string{" "}, Result: types.Text,
				Compile: stateless(f.ends.trimKernel(inCharacters)), Infallible: true,
				Doc: "Removes the given characters, or spaces, from " + f.place + " of a string."},
			&function.Func{Name: f.name, Args: params(types.Bytea, types.Bytea), Result: types.Bytea,
				Compile: stateless(f.ends.trimKernel(inBytes)), Infallible: true})
	}
	return funcs
}

func (e ends) trimKernel(u unit) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		in := args[0]
		out.ShareBuffers(in)
		views, results := in.Views(), out.Views()
		for i := range results {
			from, to := e.trim(u, views[i].Bytes(in.Buffers), args[1].Bytes(i))
			results[i] = subview(&views[i], in.Buffers, from, to)
		}
		return nil
	}
}

// longSet is the size from which a set is worth ridding of repeats before it is searched for each character.
const longSet = 256

// distinct returns each unit of set once.
func (u unit) distinct(set []byte) []byte {
	if u == inCharacters {
		return []byte(string(slices.Compact(slices.Sorted(slices.Values(bytes.Runes(set))))))
	}
	return slices.Compact(slices.Sorted(slices.Values(set)))
}

// trim returns the part of s that is left without the units in set.
func (e ends) trim(u unit, s, set []byte) (from, to int) {
	if to = len(s); len(set) > longSet {
		set = u.distinct(set)
	}
	if u == inCharacters {
		if e&atEnd != 0 {
			to = len(bytes.TrimRight(s, types.BytesValue(set).S))
		}
		if e&atStart != 0 {
			from = to - len(bytes.TrimLeft(s[:to], types.BytesValue(set).S))
		}
		return from, to
	}
	for e&atEnd != 0 && to > 0 && bytes.IndexByte(set, s[to-1]) >= 0 {
		to--
	}
	for e&atStart != 0 && from < to && bytes.IndexByte(set, s[from]) >= 0 {
		from++
	}
	return from, to
}
