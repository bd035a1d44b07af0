package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

const (
	clientEntity = "client-id"
	quotaKey     = "producer_byte_rate"
)

// ReadQuotas returns the quotas of client ids, as one broker shows them or as all that answer do.
func (c *Client) ReadQuotas(ctx context.Context, everyBroker bool) ([]cluster.Quota, error) {
	request := func() kmsg.Request {
		request := kmsg.NewPtrDescribeClientQuotasRequest()
		request.Strict = true
		request.Components = []kmsg.DescribeClientQuotasRequestComponent{
			{EntityType: clientEntity, MatchType: kmsg.QuotasMatchTypeAny},
		}
		return request
	}
	response, err := askAny[*kmsg.DescribeClientQuotasResponse](ctx, c, request())
	if err == nil {
		err = failure(response.ErrorCode, response.ErrorMessage, aclDescribeConfigs+"the cluster")
	}
	if err != nil {
		return nil, c.quotaError(ctx, err, kmsg.ACLOperationDescribeConfigs)
	}
	if !everyBroker {
		return quotasIn(response), nil
	}
	others := inParallel(c.roster.Load().brokers, func(b cluster.Broker) []cluster.Quota {
		response, err := askBroker[*kmsg.DescribeClientQuotasResponse](ctx, c, b.ID, request())
		if err != nil {
			return nil
		}
		return quotasIn(response)
	})
	return slices.Concat(append(others, quotasIn(response))...), ctx.Err()
}

func quotasIn(response *kmsg.DescribeClientQuotasResponse) (quotas []cluster.Quota) {
	for _, entry := range response.Entries {
		for _, value := range entry.Values {
			if value.Key == quotaKey && len(entry.Entity) == 1 {
				quotas = append(quotas, cluster.Quota{ClientID: text(entry.Entity[0].Name), Value: int64(value.Value)})
			}
		}
	}
	return quotas
}

// WriteQuotas sets and removes quotas of client ids.
func (c *Client) WriteQuotas(ctx context.Context, quotas []cluster.Quota, validateOnly bool) error {
	request := kmsg.NewPtrAlterClientQuotasRequest()
	request.ValidateOnly = validateOnly
	for _, q := range quotas {
		request.Entries = append(request.Entries, kmsg.AlterClientQuotasRequestEntry{
			Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: clientEntity, Name: &q.ClientID}},
			Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: quotaKey, Value: float64(q.Value), Remove: q.Value == 0}},
		})
	}
	response, err := askAny[*kmsg.AlterClientQuotasResponse](ctx, c, request)
	if err == nil && len(response.Entries) != len(quotas) {
		err = errNoAnswer
	}
	for i := 0; err == nil && i < len(quotas); i++ {
		entry := response.Entries[i]
		err = failure(entry.ErrorCode, entry.ErrorMessage, aclAlterConfigs+"the cluster")
	}
	return c.quotaError(ctx, err, kmsg.ACLOperationAlterConfigs)
}

// quotaError tells a cluster that keeps no quotas from a login that lacks an ACL. A managed cluster may deny them to a
// login that has it.
func (c *Client) quotaError(ctx context.Context, err error, needed kmsg.ACLOperation) error {
	isRefused := func(code *kerr.Error) bool { return errors.Is(err, code) }
	switch {
	case errors.Is(err, errTooOld):
		return fmt.Errorf("%w before Kafka 2.6", cluster.ErrNoQuotas)
	case errors.Is(err, cluster.ErrDenied):
		if granted := c.grantedOnCluster(ctx); granted < 0 || granted&(1<<needed) == 0 {
			return err
		}
	case !slices.ContainsFunc([]*kerr.Error{
		kerr.UnsupportedVersion, kerr.InvalidRequest, kerr.InvalidConfig, kerr.PolicyViolation,
	}, isRefused):
		return err
	}
	return fmt.Errorf("%w: %s", cluster.ErrNoQuotas, err.Error())
}

// HasAuthorizer reports whether the cluster has one, or may have.
func (c *Client) HasAuthorizer(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeCluster, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	response, err := askAny[*kmsg.DescribeACLsResponse](ctx, c, request)
	return err != nil || response.ErrorCode != kerr.SecurityDisabled.Code
}
