export { ReplicationPage as default } from "@/components/replication/replication-page";
