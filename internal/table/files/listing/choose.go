package listing

import (
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file chooses the data among the files that a folder or a glob holds.
// Only side files are passed over in silence.

// choose settles the listing's format, and drops the files that are not its data.
func (l *Listing) choose(inFolder bool) error {
	manifests := map[string]bool{} // Athena writes ID-manifest.csv beside ID.metadata
	for _, o := range l.Objects {
		if id, ok := strings.CutSuffix(o.Path, ".metadata"); ok {
			manifests[id+"-manifest.csv"] = true
		}
	}
	l.Objects = slices.DeleteFunc(l.Objects, func(o objstore.Object) bool { return IsSideFile(o.Path) || manifests[o.Path] })

	given := l.Format != ""
	if !given {
		l.Format = GuessFormat(l.Objects, inFolder)
	}
	isOwn := func(o objstore.Object) bool { return FormatOf(o.Path) == l.Format }
	textIsData := table.IsText(l.Format) && (!inFolder || !slices.ContainsFunc(l.Objects, isOwn))
	var data []objstore.Object
	for _, o := range l.Objects {
		switch {
		case isOwn(o), given && !inFolder, textIsData && isPlainText(o.Path):
			data = append(data, o)
		case FormatOf(o.Path) == "": // its name says nothing, and an error is better than lost rows
			data = append(data, o)
		case given, isPlainText(o.Path):
			l.LeftOut = append(l.LeftOut, o.Path)
		default:
			return pgerror.New(pgerror.DatatypeMismatch, "file \"%s\" is %s, but other files of the table are %s",
				o.Path, FormatOf(o.Path), l.Format).
				WithHint("Choose the files of one format with a glob, or name the format, as read_parquet and read_csv do.")
		}
	}
	l.Objects = data
	return nil
}

// GuessFormat prefers Parquet, and then the other formats that can be read.
// Plain text is taken for CSV, unless it was only found in a folder.
func GuessFormat(objects []objstore.Object, inFolder bool) string {
	for _, name := range table.FileFormats {
		if slices.ContainsFunc(objects, func(o objstore.Object) bool { return FormatOf(o.Path) == name }) {
			return name
		}
	}
	for _, o := range objects {
		switch name := FormatOf(o.Path); {
		case isPlainText(o.Path) && !inFolder:
			return table.CSV
		case name != "" && name != NotData:
			return name
		}
	}
	return table.Parquet
}

// IsSideFile reports whether a file's name says that it describes data, or has
// nothing to do with it.
func IsSideFile(file string) bool {
	name := strings.ToLower(path.Base(file))
	extension := path.Ext(name)
	switch strings.TrimSuffix(name, extension) {
	case "readme", "license", "licence", "notice", "changelog", "md5sums", "sha256sums":
		return extension == "" || FormatOf(name) == NotData
	case "manifest", "metadata", "schema", "datapackage", "dataset_info", "dataset-metadata":
		if extension == "" || extension == ".json" {
			return true
		}
	}
	return FormatOf(name) == NotData && !isPlainText(name) ||
		strings.HasSuffix(name, ".csv-metadata.json") || name == "thumbs.db"
}
