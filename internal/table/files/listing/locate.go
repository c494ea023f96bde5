package listing

import (
	"maps"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Locate returns a spec with a location that is absolute and safe to show.
func Locate(spec table.Spec) (_ table.Spec, err error) {
	location, secret := objstore.CutSecret(spec.Location)
	if spec.Location, err = objstore.Absolute(location); err != nil {
		return spec, err
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Options)) {
		if err := CheckOptionName(name, spec.Location); err != nil {
			return spec, err
		}
	}
	if secret != "" {
		options := map[string]string{objstore.SecretOption: secret}
		maps.Copy(options, spec.Options)
		spec.Options = options
	}
	return spec, nil
}

// CheckOptionName refuses an option that would put a secret in the catalog, and
// one that concerns a store where the location is on the disk.
func CheckOptionName(name, location string) error {
	for _, word := range []string{"secret", "access_key", "key_id", "token", "password", objstore.VendedPrefix} {
		if strings.Contains(name, word) {
			return pgerror.New(pgerror.InvalidParameterValue,
				"option \"%s\" is refused, since SQL is no place for credentials", name).
				WithHint("The server finds them in its environment, as in AWS_ACCESS_KEY_ID or AZURE_STORAGE_KEY.")
		}
	}
	if table.IsStoreOption(name) && !table.IsRemote(location) {
		return pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" does not apply to local files", name)
	}
	return nil
}
