export { GroupsPage as default } from "@/components/groups/groups-page";
