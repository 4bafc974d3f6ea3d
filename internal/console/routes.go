package console

// routes lists every page and action. Nothing else is reached through a session.
func (c *Console) routes() []route {
	return append([]route{
		{"GET /{$}", everyone, c.showDoor},
		{"POST /console/sign-in", everyone, c.signIn},
		{"GET " + joinPath, everyone, c.showInvitation},
		{"POST " + joinPath, everyone, c.acceptInvitation},
		{"POST /console/sign-out", members, c.signOut},
		{"GET /console/account", members, c.showAccount},
		{"POST /console/account", members, c.changePassword},

		{"GET /console/start", admins, c.showGuide},
		{"GET /console/start/progress", admins, c.showGuideProgress},
		{"POST /console/start/site", admins, c.guideSite},
		{"POST /console/start/campaign", admins, c.guideCampaign},
		{"POST /console/start/placement", admins, c.guidePlacement},

		{"GET /console/campaigns", viewers, c.listCampaigns},
		{"GET /console/campaigns/{id}", viewers, c.editCampaign},
		{"POST /console/campaigns/{id}", admins, c.saveCampaign},
		{"POST /console/campaigns/{id}/pause", admins, c.pauseCampaign},
		{"GET /console/new-campaign", admins, c.newCampaign},
		{"POST /console/new-campaign", admins, c.saveCampaign},
		{"POST /console/images", admins, c.uploadImage},
		{"GET /console/import", admins, c.showImport},
		{"GET /console/import/template.csv", admins, c.downloadTemplate},
		{"POST /console/import", admins, c.importCampaigns},
		{"GET /console/why", viewers, c.showWhy},

		{"GET /console/placements", viewers, c.listPlacements},
		{"POST /console/placements", admins, c.addPlacement},
		{"GET /console/placements/{id}", viewers, c.showPlacement},
		{"POST /console/placements/{id}", admins, c.savePlacement},
		{"POST /console/placements/{id}/remove", admins, c.removePlacement},
		{"GET /console/sites", viewers, c.listSites},
		{"POST /console/sites", admins, c.addSite},
		{"POST /console/sites/remove", admins, c.removeSite},
		{"GET /console/keys", admins, c.listKeys},
		{"POST /console/keys", admins, c.addKey},
		{"POST /console/keys/{id}/revoke", admins, c.revokeKey},
		{"GET /console/people", admins, c.listPeople},
		{"POST /console/people", admins, c.invitePerson},
		{"POST /console/people/{id}/invite", admins, c.inviteAgain},
		{"POST /console/people/{id}/role", admins, c.changeRole},
		{"POST /console/people/{id}/remove", admins, c.removePerson},
		{"GET /console/changes", admins, c.listChanges},
	}, c.resultRoutes()...)
}
