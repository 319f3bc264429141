export { GroupPage as default } from "@/components/groups/group-page";
