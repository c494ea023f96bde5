package s3

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"gopkg.in/ini.v1"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// options are those of a table's options that concern the store.
type options struct {
	endpoint, region, profile string
	anonymous                 bool
}

var regionPattern = regexp.MustCompile(`^[\w-]{1,64}$`)

func parseOptions(req objstore.ResolveRequest) (o options, err error) {
	location, secret := objstore.CutSecret(req.Location)
	if secret != "" || req.Options[objstore.SecretOption] != "" {
		return o, pgerror.New(pgerror.InvalidParameterValue, "the location \"%s\" cannot carry credentials", location).
			WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the server, or use the option profile.")
	}
	if bucket := parse(location).bucket; s3utils.CheckValidBucketName(bucket) != nil {
		return o, pgerror.New(pgerror.InvalidParameterValue, "\"%s\" in \"%s\" is not a valid bucket name", bucket, location)
	}
	o = options{endpoint: req.Options["endpoint"], region: req.Options["region"], profile: req.Options["profile"]}
	if o.anonymous, err = strconv.ParseBool(cmp.Or(req.Options["anonymous"], "false")); err != nil {
		return o, pgerror.New(pgerror.InvalidParameterValue, "option \"anonymous\" must be true or false")
	}
	return o, nil
}

// config says where requests go, and how they are signed.
type config struct {
	endpoint    *url.URL
	region      string
	credentials *credentials.Credentials
	// identity says, in a sentence, whose the credentials are.
	identity func() string
}

func configure(o options) (c config, err error) {
	name := cmp.Or(o.profile, os.Getenv("AWS_PROFILE"))
	settings, err := loadProfile(name)
	if err != nil {
		return c, err
	}
	c.region = cmp.Or(o.region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), settings["region"], "us-east-1")
	if !regionPattern.MatchString(c.region) {
		return c, pgerror.New(pgerror.InvalidParameterValue, "\"%s\" is not a valid region", c.region)
	}
	amazon := "s3.amazonaws.com"
	if strings.HasPrefix(c.region, "cn-") {
		amazon = "s3." + c.region + ".amazonaws.com.cn"
	}
	endpoint := cmp.Or(o.endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), settings["endpoint_url"], amazon)
	if c.endpoint, err = parseEndpoint(endpoint); err != nil {
		return c, err
	}
	finder := &chain{options: o, profile: name, region: c.region}
	c.credentials, c.identity = credentials.New(finder), finder.identity
	return c, nil
}

func parseEndpoint(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Path != "" || u.RawQuery != "" {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "\"%s\" is not a valid S3 endpoint", objstore.Redact(text)).
			WithHint("An endpoint is http:// or https://, a host and perhaps a port, with no password or path.")
	}
	return u, nil
}

// loadProfile returns the settings of a profile in AWS's two shared files. The
// empty name means the default profile, which need not exist.
func loadProfile(name string) (map[string]string, error) {
	home, _ := os.UserHomeDir() // without one, there are no such files
	settings, section, found := map[string]string{}, cmp.Or(name, "default"), false
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	} {
		file, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, SpaceBeforeInlineComment: true}, path)
		if err != nil { // which quotes the line, secret and all
			return nil, pgerror.New(pgerror.InvalidParameterValue, "could not read the AWS settings in \"%s\"", path)
		}
		for _, title := range []string{section, "profile " + section} {
			if s, err := file.GetSection(title); err == nil {
				maps.Copy(settings, s.KeysHash())
				found = true
			}
		}
	}
	if !found && section != "default" {
		return nil, pgerror.New(pgerror.UndefinedObject, "AWS profile \"%s\" does not exist", name)
	}
	return settings, nil
}
