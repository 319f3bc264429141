export function Logo() {
  return (
    <span className="inline-flex items-center gap-2.5 text-base font-semibold tracking-tight">
      <svg aria-hidden viewBox="0 0 32 32" className="text-on-accent size-7">
        <rect width="32" height="32" rx="7" className="fill-accent" />
        <path
          d="M5.5 9h21M9 9v16M23 9v16M16 9v6"
          fill="none"
          stroke="currentColor"
          strokeWidth="2.4"
          strokeLinecap="round"
        />
        <rect x="12.5" y="15" width="7" height="5.5" rx="1" fill="currentColor" />
      </svg>
      Gantry
    </span>
  );
}
