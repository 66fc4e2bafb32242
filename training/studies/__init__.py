"""Many runs towards one answer: experiments and tuning."""
