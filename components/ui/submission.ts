import type { UseMutationResult } from "@tanstack/react-query";
import { toast } from "sonner";

/** The props that make a form dialog run a mutation, show its refusal, and close with a toast when it succeeds. */
export function submission<Result, Input>(
  mutation: UseMutationResult<Result, Error, Input>,
  input: NoInfer<Input>,
  successMessage: string,
  onClose: () => void,
) {
  function onSuccess() {
    toast.success(successMessage);
    onClose();
  }
  return {
    busy: mutation.isPending,
    error: mutation.error,
    onClose,
    onSubmit: () => mutation.mutate(input, { onSuccess }),
  };
}
