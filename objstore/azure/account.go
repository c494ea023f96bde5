package azure

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	usualSuffix = "core.windows.net"
	tokenScope  = "https://storage.azure.com/.default"
	// developmentStorage is Azurite's published account, for which "UseDevelopmentStorage=true" stands.
	developmentStorage = "AccountName=devstoreaccount1;BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;" +
		"AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)

// account is a storage account, and how to reach it. Any field may be empty.
type account struct {
	name, endpoint string
	key, sas       string
}

// configuredAccount reads the environment.
func configuredAccount() (a account, err error) {
	if text := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"); text != "" {
		if a, err = parseConnectionString(text); err != nil {
			return a, err
		}
	} else {
		a = account{
			name:     cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME")),
			key:      cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY")),
			sas:      os.Getenv("AZURE_STORAGE_SAS_TOKEN"),
			endpoint: os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT"),
		}
	}
	a.endpoint, err = remote.ParseEndpoint(a.endpoint, "https")
	a.name = cmp.Or(a.name, accountAt(a.endpoint))
	return a, err
}

func parseConnectionString(text string) (account, error) {
	values := map[string]string{}
	for pair := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		values[strings.ToLower(name)] = value
	}
	if strings.EqualFold(values["usedevelopmentstorage"], "true") {
		return parseConnectionString(developmentStorage)
	}
	a := account{
		name: values["accountname"], endpoint: values["blobendpoint"],
		key: values["accountkey"], sas: values["sharedaccesssignature"],
	}
	switch {
	case a.endpoint != "":
	case a.name == "":
		return account{}, remote.Invalid("AZURE_STORAGE_CONNECTION_STRING has neither AccountName nor BlobEndpoint")
	default:
		scheme := cmp.Or(values["defaultendpointsprotocol"], "https")
		a.endpoint = scheme + "://" + a.name + ".blob." + cmp.Or(values["endpointsuffix"], usualSuffix)
	}
	return a, nil
}

// accountAt returns the account of an endpoint. An emulator has it in the path.
func accountAt(endpoint string) string {
	u, err := url.Parse(endpoint)
	switch {
	case err != nil:
		return ""
	case u.Path != "" || net.ParseIP(u.Hostname()) != nil:
		return strings.Trim(u.Path, "/")
	}
	name, _, _ := strings.Cut(u.Hostname(), ".")
	return name
}

// defaultToken looks for the credentials anew each time, since files are rewritten while a server runs.
func defaultToken(ctx context.Context) (remote.Token, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return remote.Token{}, unavailable(err.Error())
	}
	return tokenFrom(ctx, credential)
}

func tokenFrom(ctx context.Context, credential azcore.TokenCredential) (remote.Token, error) {
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{tokenScope}})
	// The error's text has what the service answered, which may hold a secret.
	switch failure, failed := errors.AsType[*azidentity.AuthenticationFailedError](err); {
	case err == nil:
		return remote.Token{Value: token.Token, Expiry: token.ExpiresOn}, nil
	case failed && failure.RawResponse != nil:
		return remote.Token{}, unavailable("the service answered " + failure.RawResponse.Status)
	case failed || ctx.Err() != nil:
		return remote.Token{}, unavailable("the service or the program that gives them out has failed")
	}
	return remote.Token{}, remote.ErrNoCredentials
}

func unavailable(reason string) error {
	return pgerror.New(pgerror.InsufficientPrivilege, "could not get Azure credentials: %s", reason)
}
