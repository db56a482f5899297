package main

import (
	"bytes"
	"fmt"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	quotaKey   = "producer_byte_rate"
	quotaValue = 1 << 20
	iterations = 8192
)

func franzAccess(args []string) {
	makes, user, password := args[0] == "make", args[1], args[2]
	client := must(kgo.NewClient(franzOptions()...))
	defer client.Close()
	admin := kadm.NewClient(client)

	allowed := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Topics("orders").Groups("billing").
		ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead)
	denied := kadm.NewACLs().Deny("User:" + user).DenyHosts("10.0.0.1").Topics("orders-eu").
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll)
	for _, acls := range []*kadm.ACLBuilder{allowed, denied} {
		if makes {
			for _, result := range must(admin.CreateACLs(background, acls)) {
				check(result.Err)
			}
		} else {
			for _, result := range must(admin.DeleteACLs(background, acls)) {
				check(result.Err)
			}
		}
	}
	if makes {
		upsert := kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha512, Iterations: iterations, Password: password}
		check(must(admin.AlterUserSCRAMs(background, nil, []kadm.UpsertSCRAM{upsert})).Error())
	} else {
		deletion := kadm.DeleteSCRAM{User: user, Mechanism: kadm.ScramSha512}
		check(must(admin.AlterUserSCRAMs(background, []kadm.DeleteSCRAM{deletion}, nil)).Error())
	}
	entry := kadm.AlterClientQuotaEntry{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: &user}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: quotaKey, Value: quotaValue, Remove: !makes}},
	}
	check(must(admin.AlterClientQuotas(background, []kadm.AlterClientQuotaEntry{entry}))[0].Err)

	every := kadm.NewACLs().AnyResource().Allow().AllowHosts().Deny().DenyHosts().
		ResourcePatternType(kadm.ACLPatternAny).Operations(kadm.OpAny)
	for _, result := range must(admin.DescribeACLs(background, every)) {
		check(result.Err)
		for _, acl := range result.Described {
			fmt.Printf("acl %s %d %d %s %d %d %s\n",
				acl.Principal, acl.Operation, acl.Type, acl.Name, acl.Pattern, acl.Permission, acl.Host)
		}
	}
	for _, found := range must(admin.DescribeUserSCRAMs(background)) {
		check(found.Err)
		fmt.Println("user", found.User, found.CredInfos[0].Mechanism, found.CredInfos[0].Iterations)
	}
	for _, found := range must(admin.DescribeClientQuotas(background, false, nil)) {
		fmt.Printf("quota %s %s %.0f\n", *found.Entity[0].Name, found.Values[0].Key, found.Values[0].Value)
	}
}

// saramaAccess sends what the Terraform provider Mongey/kafka does: each change goes to the controller, ACLs are
// deleted by exact filters and listed by resource type, and a user and a quota are read back by name.
func saramaAccess(args []string) {
	makes, user, password := args[0] == "make", args[1], args[2]
	client := must(sarama.NewClient(bootstrap, saramaConfig()))
	defer client.Close()
	controller, admin := must(client.Controller()), must(sarama.NewClusterAdminFromClient(client))

	reading := sarama.Acl{Principal: "User:" + user, Host: "*", Operation: sarama.AclOperationRead, PermissionType: sarama.AclPermissionAllow}
	denial := sarama.Acl{Principal: "User:" + user, Host: "10.0.0.1", Operation: sarama.AclOperationAll, PermissionType: sarama.AclPermissionDeny}
	creations := []*sarama.AclCreation{
		{Acl: reading, Resource: sarama.Resource{ResourceType: sarama.AclResourceTopic, ResourceName: "orders", ResourcePatternType: sarama.AclPatternPrefixed}},
		{Acl: reading, Resource: sarama.Resource{ResourceType: sarama.AclResourceGroup, ResourceName: "billing", ResourcePatternType: sarama.AclPatternPrefixed}},
		{Acl: denial, Resource: sarama.Resource{ResourceType: sarama.AclResourceTopic, ResourceName: "orders-eu", ResourcePatternType: sarama.AclPatternLiteral}},
	}
	var outcomes []sarama.KError
	if makes {
		for _, result := range must(controller.CreateAcls(&sarama.CreateAclsRequest{Version: 1, AclCreations: creations})).AclCreationResponses {
			outcomes = append(outcomes, result.Err)
		}
		outcomes = append(outcomes, must(admin.UpsertUserScramCredentials([]sarama.AlterUserScramCredentialsUpsert{{
			Name: user, Mechanism: sarama.SCRAM_MECHANISM_SHA_512, Iterations: iterations,
			Password: []byte(password), Salt: bytes.Repeat([]byte{0, 0xFF}, 32),
		}}))[0].ErrorCode)
	} else {
		request := &sarama.DeleteAclsRequest{Version: 1}
		for _, made := range creations {
			request.Filters = append(request.Filters, &sarama.AclFilter{
				ResourceType: made.ResourceType, ResourceName: &made.ResourceName, ResourcePatternTypeFilter: made.ResourcePatternType,
				Principal: &made.Principal, Host: &made.Host, Operation: made.Operation, PermissionType: made.PermissionType,
			})
		}
		for _, result := range must(controller.DeleteAcls(request)).FilterResponses {
			outcomes = append(outcomes, result.Err)
		}
		deletion := sarama.AlterUserScramCredentialsDelete{Name: user, Mechanism: sarama.SCRAM_MECHANISM_SHA_512}
		outcomes = append(outcomes, must(admin.DeleteUserScramCredentials([]sarama.AlterUserScramCredentialsDelete{deletion}))[0].ErrorCode)
	}
	entry := sarama.AlterClientQuotasEntry{
		Entity: []sarama.QuotaEntityComponent{{EntityType: sarama.QuotaEntityUser, MatchType: sarama.QuotaMatchExact, Name: user}},
		Ops:    []sarama.ClientQuotasOp{{Key: quotaKey, Value: quotaValue, Remove: !makes}},
	}
	altered := must(controller.AlterClientQuotas(&sarama.AlterClientQuotasRequest{Entries: []sarama.AlterClientQuotasEntry{entry}}))
	outcomes = append(outcomes, altered.Entries[0].ErrorCode)

	for _, kind := range []sarama.AclResourceType{
		sarama.AclResourceTopic, sarama.AclResourceGroup, sarama.AclResourceCluster,
		sarama.AclResourceTransactionalID, sarama.AclResourceDelegationToken,
	} {
		listed := must(controller.DescribeAcls(&sarama.DescribeAclsRequest{Version: 1, AclFilter: sarama.AclFilter{
			ResourceType: kind, ResourcePatternTypeFilter: sarama.AclPatternAny,
			Operation: sarama.AclOperationAny, PermissionType: sarama.AclPermissionAny,
		}}))
		outcomes = append(outcomes, listed.Err)
		for _, on := range listed.ResourceAcls {
			for _, acl := range on.Acls {
				fmt.Printf("acl %s %d %d %s %d %d %s\n",
					acl.Principal, acl.Operation, on.ResourceType, on.ResourceName, on.ResourcePatternType, acl.PermissionType, acl.Host)
			}
		}
	}
	const resourceNotFound = 91 // by which the provider knows that a user has gone
	if found := must(admin.DescribeUserScramCredentials([]string{user}))[0]; found.ErrorCode != resourceNotFound {
		fmt.Println("user", found.User, found.CredentialInfos[0].Mechanism, found.CredentialInfos[0].Iterations)
	}
	byName := sarama.QuotaFilterComponent{EntityType: sarama.QuotaEntityUser, MatchType: sarama.QuotaMatchExact, Match: user}
	for _, found := range must(admin.DescribeClientQuotas([]sarama.QuotaFilterComponent{byName}, true)) {
		fmt.Printf("quota %s %s %.0f\n", found.Entity[0].Name, quotaKey, found.Values[quotaKey])
	}
	for _, outcome := range outcomes {
		if outcome != sarama.ErrNoError {
			check(outcome)
		}
	}
}
