package metrics

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// SubstraitTypeURL implements [source.SubstraitFormat]. The message is
//
//	message Table { string location = 1; }
func (*tableFormat) SubstraitTypeURL() string { return "type.googleapis.com/dfd.metrics.v1.Table" }

// ParseSubstrait implements [source.SubstraitFormat].
func (f *tableFormat) ParseSubstrait(detail []byte) (spec source.Spec, _ error) {
	for len(detail) > 0 {
		number, kind, size := protowire.ConsumeField(detail)
		if size < 0 {
			return spec, pgerror.New(pgerror.InvalidParameterValue, "the message %s is malformed: %v", f.SubstraitTypeURL(), protowire.ParseError(size))
		}
		if _, _, tag := protowire.ConsumeTag(detail); number == 1 && kind == protowire.BytesType {
			spec.Location, _ = protowire.ConsumeString(detail[tag:])
		}
		detail = detail[size:]
	}
	return spec, nil
}
