package files

import (
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file chooses the data among the files that a folder or a glob holds.
// Only side files are passed over in silence.

// choose settles the listing's format, and drops the files that are not its data.
func (l *listing) choose(inFolder bool) error {
	manifests := map[string]bool{} // Athena writes ID-manifest.csv beside ID.metadata
	for _, o := range l.objects {
		if id, ok := strings.CutSuffix(o.Path, ".metadata"); ok {
			manifests[id+"-manifest.csv"] = true
		}
	}
	l.objects = slices.DeleteFunc(l.objects, func(o objstore.Object) bool { return isSideFile(o.Path) || manifests[o.Path] })

	given := l.format != ""
	if !given {
		l.format = guessFormat(l.objects, inFolder)
	}
	isOwn := func(o objstore.Object) bool { return formatOf(o.Path) == l.format }
	textIsData := l.format != parquetName && (!inFolder || !slices.ContainsFunc(l.objects, isOwn))
	var data []objstore.Object
	for _, o := range l.objects {
		switch {
		case isOwn(o), given && !inFolder, textIsData && isPlainText(o.Path):
			data = append(data, o)
		case formatOf(o.Path) == "": // its name says nothing, and an error is better than lost rows
			data = append(data, o)
		case given, isPlainText(o.Path):
			l.leftOut = append(l.leftOut, o.Path)
		default:
			return pgerror.New(pgerror.DatatypeMismatch, "file \"%s\" is %s, but other files of the table are %s",
				o.Path, formatOf(o.Path), l.format).
				WithHint("Choose the files of one format with a glob, or name the format, as read_parquet and read_csv do.")
		}
	}
	l.objects = data
	return nil
}

// guessFormat prefers Parquet, and then the other formats that can be read.
// Plain text is taken for CSV, unless it was only found in a folder.
func guessFormat(objects []objstore.Object, inFolder bool) string {
	for _, name := range []string{parquetName, csvName, jsonName} {
		if slices.ContainsFunc(objects, func(o objstore.Object) bool { return formatOf(o.Path) == name }) {
			return name
		}
	}
	for _, o := range objects {
		switch name := formatOf(o.Path); {
		case isPlainText(o.Path) && !inFolder:
			return csvName
		case name != "" && name != notData:
			return name
		}
	}
	return parquetName
}

// isSideFile reports whether a file's name says that it describes data, or has
// nothing to do with it.
func isSideFile(file string) bool {
	name := strings.ToLower(path.Base(file))
	extension := path.Ext(name)
	switch strings.TrimSuffix(name, extension) {
	case "readme", "license", "licence", "notice", "changelog", "md5sums", "sha256sums":
		return extension == "" || formatOf(name) == notData
	case "manifest", "metadata", "schema", "datapackage", "dataset_info", "dataset-metadata":
		if extension == "" || extension == ".json" {
			return true
		}
	}
	return formatOf(name) == notData && !isPlainText(name) ||
		strings.HasPrefix(name, "~$") || strings.HasSuffix(name, ".csv-metadata.json") || name == "thumbs.db"
}
