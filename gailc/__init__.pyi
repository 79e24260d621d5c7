from . import algorithm as algorithm
from . import ga as ga
from . import galaxy as galaxy
from .api import clean as clean
from .api import load_sky as load_sky
from .api import sweep as sweep
from .errors import InputError as InputError
from .ilc.layout import latitude_zones as latitude_zones
from .ilc.map_costs import CostOf as CostOf
from .ilc.needlets import Needlets as Needlets
from .ilc.paper_ga import PaperGA as PaperGA
from .ilc.recipe import Recipe as Recipe
from .ilc.recipe import Result as Result
from .ilc.solvers import GA as GA
from .ilc.solvers import Analytic as Analytic
from .io.recipes import load_recipe as load_recipe
from .output.saving import save as save
from .sim.ensemble import run_ensemble as run_ensemble
from .sim.simulator import Simulator as Simulator
from .sim.study import Study as Study
from .sim.study import monte_carlo as monte_carlo
from .sim.uncertainty import Uncertainty as Uncertainty
from .sim.uncertainty import uncertainty as uncertainty
from .sky.sky import Sky as Sky
from .sky.sky import reduced_variance as reduced_variance

__version__: str
